"""The two jobs as a good user of each tool would write them. Each runs as: JOB URL OUTPUT."""
