"""One file per format. Each gives raw tables, whose columns still have their own names and spellings."""
