apiVersions: [elasticsearch.k8s.elastic.co/v1]
operator: true
