"""From reports to forecasts: `Model`, its file, and the functions that train and use it."""
