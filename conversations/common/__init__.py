"""What several of this app's packages use. Each module uses none of those packages."""
