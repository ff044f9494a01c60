"""What `SqlSink` is made of: definitions in another engine's terms, their DDL, and loaders."""
