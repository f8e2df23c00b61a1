"""Where a run's games come from.

games        the games of one task
workers      threads or Ray workers that play tasks
warm_start   a new run's first games, from files and from other bots
"""
