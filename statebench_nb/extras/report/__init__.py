"""One page to send to a colleague."""
