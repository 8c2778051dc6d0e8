"""Functions for a worker to run. This module imports no Qt."""

import os
import time

from designer.gui.work.process import publish
from designer.model.errors import InputError
from designer.model.progress import report_progress


def doubled(number):
    return 2 * number


def endless():
    publish(os.getpid())
    while True:
        report_progress("counting", 0.5)
        time.sleep(0.01)


def deaf():
    publish(os.getpid())
    time.sleep(600)


def refusing():
    raise InputError("it is wrong.", "Put it right.")


def faulty():
    return 1 / 0
