"""The exported code of the open graph, as the Code page shows it."""
