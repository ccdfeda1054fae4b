given <<<'organizations: [{name: north, members: [{email: a@example.com, role: member}]}]'
