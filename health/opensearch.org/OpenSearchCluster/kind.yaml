apiVersions: [opensearch.org/v1, opensearch.opster.io/v1]
operator: true
