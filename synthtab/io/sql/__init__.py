"""SQL databases as sources and sinks. SQLAlchemy is loaded only when one is opened."""
