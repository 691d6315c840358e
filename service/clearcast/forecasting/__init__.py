"""The one path from records to forecasts, for the daemon, the demo and the backtest. It touches no clock."""
