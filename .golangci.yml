version: "2"
linters:
  default: standard
  enable:
    - copyloopvar
    - errorlint
    - gocritic
    - gocyclo
    - gosec
    - intrange
    - misspell
    - modernize
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    gocyclo:
      min-complexity: 22
    gosec:
      excludes:
        - G104 # errcheck does this
        - G115 # sizes and times are bounded where they are decoded
        - G204 # the programs run only themselves
        - G301 # a user's files and folders follow the umask; keys and stores have explicit modes
        - G302
        - G304 # reading the files that a user names is the job
        - G306
        - G703 # as G304
        - G404 # secrets come from crypto/rand; math/rand is for jitter and seeded tests
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets:
      - std-error-handling
    rules:
      - path: workspace/internal/ # its types have the names that package workspace gives them
        text: that stutters
      - path: cmd/internal/dashboard/access.go # one slash starts each target, which gosec sees only some of the time
        text: (?i)redirect
formatters:
  enable:
    - gofmt
    - goimports
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
