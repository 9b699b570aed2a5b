"""The command line. Commands import the library only when they run, so `--help` is quick."""
