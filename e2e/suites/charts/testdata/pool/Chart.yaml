apiVersion: v2
name: pool
description: One node pool per release, in the manner of the search engines' charts.
version: 1.0.0
