version: v2
inputs:
  - directory: proto
plugins:
  - {local: protoc-gen-go, out: proto, opt: paths=source_relative}
  - {local: protoc-gen-go-grpc, out: proto, opt: paths=source_relative}
  - {local: protoc-gen-grpc-gateway, out: proto, opt: paths=source_relative}
  - {local: protoc-gen-validate, out: proto, opt: [lang=go, paths=source_relative]}
  - {local: [go, run, ./scripts/protoc-gen-toolcomments], out: proto, strategy: all}
  - {local: [go, run, ./scripts/protoc-gen-routes], out: proto, strategy: all}
  - local: protoc-gen-openapiv2
    out: proto
    strategy: all
    opt: [allow_merge=true, merge_file_name=openapi, openapi_configuration=proto/openapi.yaml]
  # Declarations only, for the REST API's clients.
  - local: protoc-gen-es
    out: frontends/protocol/src/gen
    strategy: all
    opt: [target=dts, json_types=true]
    types:
      - ffai.audit.v1
      - ffai.chat.v1
      - ffai.config.v1
      - ffai.directory.v1
      - ffai.gateway.v1
      - ffai.inbox.v1
      - ffai.machine.v1
      - ffai.modelrouter.v1
      - ffai.orchestrator.v1
      - ffai.notice.v1
      - ffai.queryengine.v1.Compaction
      - ffai.queryengine.v1.QueryEngineService
      - ffai.queryengine.v1.TaskService
      - ffai.storage.v1
      - ffai.tooldispatch.v1
      - ffai.trajectory.v1
      - ffai.workspace.v1
  # The methods that the phone apps call.
  - local: [go, run, ./scripts/protoc-gen-mobile]
    out: frontends
    strategy: all
    types:
      - ffai.directory.v1.DirectoryService.GetMe
      - ffai.directory.v1.SignOnService.PollDeviceLogin
      - ffai.directory.v1.SignOnService.SignOut
      - ffai.directory.v1.SignOnService.StartDeviceLogin
      - ffai.inbox.v1.NotificationService.ListNotifications
      - ffai.inbox.v1.NotificationService.MarkNotificationsRead
      - ffai.orchestrator.v1.EmployeeTaskService.AnswerTask
      - ffai.orchestrator.v1.EmployeeTaskService.CancelTask
      - ffai.orchestrator.v1.EmployeeTaskService.GetTask
      - ffai.orchestrator.v1.EmployeeTaskService.ListTasks
      - ffai.orchestrator.v1.EmployeeTaskService.WatchTask
      - ffai.queryengine.v1.QueryEngineService.AnswerPermission
      - ffai.queryengine.v1.QueryEngineService.CancelTurn
      - ffai.queryengine.v1.QueryEngineService.EraseSession
      - ffai.queryengine.v1.QueryEngineService.GetSession
      - ffai.queryengine.v1.QueryEngineService.ListSessions
      - ffai.queryengine.v1.QueryEngineService.RateTurn
      - ffai.queryengine.v1.QueryEngineService.SaveDisplay
      - ffai.queryengine.v1.QueryEngineService.SendMessage
      - ffai.queryengine.v1.QueryEngineService.WatchEvents
      - ffai.queryengine.v1.TaskService.StopTask
      - ffai.storage.v1.StorageService.GetArtifact
      - ffai.storage.v1.StorageService.ListArtifacts
      - ffai.tooldispatch.v1.DeviceService.AnswerDeviceCall
      - ffai.tooldispatch.v1.DeviceService.AttachDevice
      - ffai.tooldispatch.v1.DeviceService.DetachDevice
      - ffai.tooldispatch.v1.DeviceService.PollDevice
      - ffai.inbox.v1.PushService.CreatePushSubscription
      - ffai.inbox.v1.PushService.GetPush
      - ffai.tooldispatch.v1.PictureService.DrawChart
