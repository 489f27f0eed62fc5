"""Other programs' files as plain data. Nothing here touches a study."""
