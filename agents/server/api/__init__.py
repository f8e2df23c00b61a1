"""The HTTP routes, their messages, and the guard that every request passes."""
