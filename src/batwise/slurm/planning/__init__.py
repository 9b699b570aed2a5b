"""Try changes to a site in its model: those that an administrator names, or a search for some."""
