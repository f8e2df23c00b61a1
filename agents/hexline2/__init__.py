"""The `hex-line-2` network as compiled code, with no torch. `agents.nets.lines2` trains it.

vectors       a cell's 32 channels as 16-bit integers in vector registers
lines         what the network reads of the 11 cells around a cell
model         the weights as fixed-point numbers, with the pattern MLP baked into a table
accumulator   the cells near stones, and which of their lines a move has changed
layers        the network's local layers, updated only where the lines have changed
evaluate      the value and the policy of a position

All of it is in integers, so a result is the same whatever was evaluated before.
"""
