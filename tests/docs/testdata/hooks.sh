given <<'END'
secrets: [{name: guard-key, value: a-secret-that-is-long-enough, destinations: ["https://guard.example.com/ffai"]}]
skills: [{name: secret-policy, description: Finds secrets., body: Refuse passwords.}]
END
