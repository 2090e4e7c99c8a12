apiVersions: [cassandra.datastax.com/v1beta1]
operator: true
