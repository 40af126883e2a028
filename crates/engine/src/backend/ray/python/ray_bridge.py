"""The bridge's program: connects to Ray, and then obeys the driver."""

import logging
import os
import sys

from ray_driver import Driver


def serve(driver: Driver) -> None:
    order, program = driver.orders.get()
    try:
        import ray
        from ray_orders import Bridge
    except ImportError as error:
        driver.fail(
            f"{sys.executable} cannot import Ray ({error}); install it with `pip install ray`"
            + (", or set FIRESTEEL_RAY_PYTHON to a Python that has it" if program else "")
        )
    try:
        address = os.environ.get("RAY_ADDRESS") or "auto"
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except Exception as error:
        driver.fail(f"cannot connect to a Ray cluster: {error}")
    Bridge(driver, program, order["environment"], order["tmp_dir"]).run()


if __name__ == "__main__":
    channel = Driver()
    channel.guard(serve, channel)
