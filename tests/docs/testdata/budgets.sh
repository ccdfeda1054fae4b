before 'budget list' 'as a'
after 'budget request ' 'as'
after 'budget requests' 'ID=$(first_id <<<"$printed")'
