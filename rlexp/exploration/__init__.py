"""How an agent picks actions while it trains."""
