"""Files and dataframes in; result tables out."""
