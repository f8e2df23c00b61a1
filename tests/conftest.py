"""Set-up for the whole suite."""

import signal

# A shell starts its background jobs with SIGINT ignored, and the tests' children would inherit it.
signal.signal(signal.SIGINT, signal.default_int_handler)
