import signal

# A shell's background job ignores Ctrl-C, and so would the tests of it and the processes that they start.
signal.signal(signal.SIGINT, signal.default_int_handler)
