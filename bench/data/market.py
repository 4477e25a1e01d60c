"""A trading day: quotes and trades in time order, and the tables that they join to."""

import numpy as np
import numpy.typing as npt
import pyarrow as pa

from bench.table import HOUR, START, Table, labels, timestamps

SYMBOLS = [f"S{number:03}" for number in range(1_000)]
SESSION = 13 * HOUR // 2


def generate(random: np.random.Generator, quotes: int) -> list[Table]:
    trades, accounts = max(quotes // 5, 1), max(quotes // 10, 1)
    # Scattered keys need a hash table. Consecutive ones would let an engine index an array.
    account_ids = random.choice(1 << 40, accounts, replace=False)
    cents = random.integers(1_000, 50_000, len(SYMBOLS))

    def events(rows: int) -> tuple[dict[str, pa.Array], npt.NDArray[np.int64]]:
        """Returns times and symbols, and a price for each. No two times are equal, so every window has one order."""
        weights = 1 / np.arange(1, len(SYMBOLS) + 1)
        symbol = random.choice(len(SYMBOLS), rows, p=weights / weights.sum())
        times = START + np.cumsum(random.integers(1, 2 * SESSION // rows, rows))
        price = cents[symbol] + random.integers(-200, 200, rows)
        return {"ts": timestamps(times), "sym": labels(symbol, SYMBOLS)}, price

    quoted, bid = events(quotes)
    quoted |= {"bid": bid / 100, "ask": (bid + random.integers(1, 10, quotes)) / 100}
    quoted |= {"account": random.choice(account_ids, quotes)}
    traded, price = events(trades)
    traded |= {"price": price / 100, "size": random.integers(1, 1_000, trades)}
    probed, _ = events(20)
    symbols = {"sym": SYMBOLS, "sector": random.integers(11, size=len(SYMBOLS))}
    return [
        Table("quotes", pa.record_batch(quoted), ["sym"]),
        Table("trades", pa.record_batch(traded), ["sym"]),
        Table("probes", pa.record_batch(probed)),
        Table("symbols", pa.record_batch(symbols)),
        Table("accounts", pa.record_batch({"account": account_ids, "fee": random.integers(1, 100, accounts) / 100})),
    ]
