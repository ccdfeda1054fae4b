cp sample.xlsx ledger.xlsx
before 'attachments list' 'SESSION=$(ffai sessions list --json | first_id)'
prints 'attachments list' ledger.xlsx
after 'attachments list' 'ID=$(first_id <<<"$printed")'
