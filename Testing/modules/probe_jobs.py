"""Jobs that behave in every way the runner must cope with."""

import os
import time

from ildcad.errors import InputError


def process_id(progress):
    print("a library that prints")
    progress(0.5, "Half way")
    return os.getpid()


def echo(value, progress):
    return value


def load(shared, progress):
    return shared.load()


def refuse(progress):
    raise InputError("This is a <b>lateral</b> view. Use a frontal one.")


def crash(progress):
    os._exit(9)


def report_forever(progress):
    while True:
        progress(0.1, "Working")
        time.sleep(0.01)


def hang(progress):
    progress(0.1, "Working")
    time.sleep(600)
