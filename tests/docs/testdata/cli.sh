repository
echo "$FFAI_TOKEN" >key.txt
echo 'budgets: [{name: all, monthlyUsd: 100}]' >ffai.yaml
given <<<'organizations: [{name: north, members: [{email: a@example.com, role: member}]}]'
exec </dev/null
before "ffai login $FFAI_URL" 'exec <key.txt'
after "ffai login $FFAI_URL" 'exec </dev/null'
before 'token revoke' 'ffai token create --name spare >/dev/null; ID=$(ffai token list | grep spare | first_id)'
