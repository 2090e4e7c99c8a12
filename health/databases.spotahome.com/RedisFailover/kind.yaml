apiVersions: [databases.spotahome.com/v1]
