"""Draws the pages and the chart again from the record."""

from bench.record import chart, pages, store, summary

record = store.read()
for path, text in pages.pages(record).items():
    path.write_text(text)
chart.draw(list(summary.lines(record.sheets())))
