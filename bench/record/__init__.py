"""The recorded figures, and the pages and the chart that are drawn from them."""
