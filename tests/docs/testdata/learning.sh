for i in $(seq 400); do
  hard=$((i % 2))
  printf '{"id":"%s","prompt":"Question %s: %s","outcomes":{"main/small":{"score":%s,"cost":0.00002},"main/big":{"score":1,"cost":0.0004}}}\n' \
    "$i" "$i" "$( ((hard)) && echo prove the theorem || echo say hello)" $((1 - hard))
done | gzip | tee other.jsonl.gz >outcomes.jsonl.gz
prints 'route predict' main/
