"""How any table is written: as files, for the terminal and as HTML. Nothing here knows a study."""
