"""The view: the rhombus of the board that environments and networks see.

placement   where it stands
cache       its contents, kept between steps
planes      the observation and the action mask
"""
