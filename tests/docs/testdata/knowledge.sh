mkdir policies
echo '住宿费标准：每晚五百元。' >policies/travel.md
cp sample.xlsx rates.xlsx
prints 'knowledge search' travel.md
skip sharepoint.com 'it needs Microsoft'
before 'sync Notes' 'ffai knowledge create Notes; ffai storage bind volume; ffai files put rates.xlsx reports/'
before 'unsync Handbook' 'ffai knowledge sync Handbook --path reports'
