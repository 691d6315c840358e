"""The sun and the clear sky at each station."""
