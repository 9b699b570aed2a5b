"""Published studies, repeated on any log."""
