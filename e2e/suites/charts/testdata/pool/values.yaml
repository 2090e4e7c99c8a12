replicas: 1
setting: first
note: ""
generatePassword: false
