apiVersions: [apps/v1]
