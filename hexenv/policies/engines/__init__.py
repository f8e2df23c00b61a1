"""The engine protocol of Six (GitHub `CixMango/Six`), which is lines of text, as in UCI.

lines    positions, limits and turns as words
errors   what an engine can do wrong
process  a running program, which is never waited for without a deadline
client   `EngineBot`, the `engine:` spec
server   `serve`, behind `hexenv engine`
"""
