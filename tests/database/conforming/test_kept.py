import numpy as np
import pandas as pd

from synthtab.database.conforming import kept_in
from synthtab.database.options import DatabaseOptions
from synthtab.database.profile import DatabaseProfile
from synthtab.database.stages import plan_of


def test_a_total_binds_its_lines_and_their_link():
    rng = np.random.default_rng(0)
    owners = np.arange(1, 101).repeat(rng.integers(1, 5, 100))
    lines = pd.DataFrame(
        {"customer_id": owners, "amount": rng.uniform(1, 90, len(owners)).round(2)}
    )
    totals = lines.groupby("customer_id", as_index=False).agg(total=("amount", "sum")).round(2)
    customers = totals.assign(email=[f"person{n}@corp.com" for n in range(100)])
    profile = DatabaseProfile({"customers": customers, "lines": lines}, DatabaseOptions())
    kept = kept_in(profile.schema, plan_of(profile))
    assert (kept["customers"].tied, kept["lines"].tied) == ({"total"}, {"customer_id", "amount"})
    assert kept["lines"].totalled_in == {"customers"}
    assert kept["customers"].is_invented("email")
