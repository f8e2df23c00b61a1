"""The `hex-line` network as compiled code, with no torch. `agents.nets.lines` trains it.

vectors       a cell's 32 channels as one value in vector registers
patterns      which lines are the same to the network
edge          what it sees of a bounded board's edge
model         the weights as one array, with the pattern MLP baked into a table
accumulator   the cells that the network sees, and their lines
evaluate      the value and the policy of a position
"""
