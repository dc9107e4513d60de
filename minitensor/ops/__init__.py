"""The ops, a folder for each family. Each op is a class, followed by the function users call."""
