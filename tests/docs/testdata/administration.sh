given <<<'members: [{email: auditor@example.com, role: auditor}]'
as a
TURN_ID=$(ffai ask --json 'Look up the stock' | grep -o '"turnId":"[^"]*' | first_id)
as auditor
prints '--turn' turn.ended
SEQ=$(ffai audit export | grep ,true, | tail -1 | cut -d, -f1)
