"""The pages that show lineage are reused, and still end up as a full rebuild makes them."""

import pytest

import lakelore

from support.lakes import write
from support.output import contents


def test_a_failed_job_reaches_the_pages_that_name_it_and_leaves_the_lineage_view_alone(lake, out):
    def run(job, source, target):
        with lakelore.tracked_run(job):
            lakelore.log_dataset_op(target, "write", inputs=[source])

    for name in ("customers", "orders"):
        write(lake / "shop" / name, {"n": [1]})
    run("load", lake / "shop/customers", lake / "shop/orders")
    run("send", lake / "shop/orders", "s3://exports/orders")
    lakelore.generate(lake, out)
    stamp = (out / "site/impact.js").stat().st_ctime_ns
    with pytest.raises(KeyError), lakelore.tracked_run("load"):
        raise KeyError
    lakelore.generate(lake, out)
    assert (out / "site/impact.js").stat().st_ctime_ns == stamp
    files = contents(out)
    lakelore.publish(out)
    assert contents(out) == files
    assert b"job failed" in files["tables/shop/customers.html"]
