# Four shards of a depth-2 search. The image holds misfire and your client. When the job is
# complete, run `misfire merge /reports/shard-*.json` anywhere that mounts the same volume.
apiVersion: batch/v1
kind: Job
metadata:
  name: misfire
spec:
  completionMode: Indexed
  completions: 4
  parallelism: 4
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: misfire
          image: your-client-with-misfire
          # A finding must not make Kubernetes run the shard again; only a missing report should.
          command:
            - sh
            - -c
            - |
              report=/reports/shard-$JOB_COMPLETION_INDEX.json
              rm -f "$report"
              misfire check --depth 2 --jobs 2 --shard "$JOB_COMPLETION_INDEX/4" \
                --json "$report" --out /reports/findings -- ./deploy.sh
              test -s "$report"
          resources:
            requests: {cpu: 2}
          volumeMounts:
            - {name: reports, mountPath: /reports}
      volumes:
        - name: reports
          persistentVolumeClaim: {claimName: misfire-reports}
