import type { Language } from "@ffai/i18n";
import type { LucideIcon } from "lucide-react";
import { Activity, BellRing, BookMarked, BookOpen, BookOpenText, Bot, BriefcaseBusiness, Contact, SquareKanban, Building2, Cable, CalendarClock, ChartColumn, CirclePause, CircleUser, ClipboardCheck, ClipboardList, Coins, Cpu, Eye, Fingerprint, FolderGit2, Folders, Gauge, Globe, HardDrive, KeyRound, Laptop, Library, Lightbulb, ListChecks, LockKeyhole, MessageSquarePlus, MessagesSquare, Plug, Route, ScrollText, ShieldCheck, Signpost, SlidersHorizontal, SquareTerminal, Stamp, TextQuote, UserCog, Users, UsersRound, Wallet, Webhook, Workflow, Wrench } from "lucide-react";
import type { ComponentType } from "react";
import { InboxCount } from "../features/approvals/InboxCount";
// The home page comes with the frame, which saves a round trip.
import ChatPage from "../features/chat/ChatPage";
import { lazy } from "./lazyPage";

export interface AppRoute {
  /** A wouter pattern; the page reads its parameters with useParams. */
  path: string | RegExp;
  page: ComponentType;
  /** "public" needs no user, "bare" needs one, and neither has the sidebar. */
  frame?: "public" | "bare";
  /** Hides the page, and its menu entry, from users who lack this. */
  permission?: string;
  /** An entry in the sidebar of the path's area: /work, /settings, /admin, or else the chat's. It is marked under its own path, and under `also`. */
  menu?: Record<Language, string> & { icon: LucideIcon; count?: ComponentType; also?: string };
  /** Starts a section of that menu, which lasts until the next one starts. */
  section?: Record<Language, string>;
}

/** Every page. The first match wins, and menus keep this order. */
export const routes: AppRoute[] = [
  { path: /^\/(?:c\/(?<id>[^/]+))?$/, permission: "agent.use", page: ChatPage },
  { path: "/signin", frame: "public", page: lazy(() => import("../features/signin/SignInPage")) },
  { path: "/signin/callback/:org/:provider", frame: "public", page: lazy(() => import("../features/signin/CallbackPage")) },
  { path: "/invite", frame: "public", page: lazy(() => import("../features/signin/InvitationPage")) },
  { path: "/device", frame: "bare", page: lazy(() => import("../features/signin/DevicePage")) },
  { path: "/connections/callback/:org/:server", frame: "bare", permission: "agent.use", page: lazy(() => import("../features/connections/ReturnPage")) },
  { path: "/storage/callback/:org", frame: "bare", permission: "agent.use", page: lazy(() => import("../features/files/ReturnPage")) },
  { path: "/welcome", frame: "bare", permission: "config.manage", page: lazy(() => import("../features/welcome/WelcomePage")) },

  { path: "/notifications/:only?", page: lazy(() => import("../features/notifications/NotificationsPage")) },
  { path: "/results/:id/:call", permission: "agent.use", page: lazy(() => import("../features/context/ResultPage")) },
  { path: "/projects/:view?", permission: "agent.use", menu: { en: "Projects", zh: "项目", icon: Folders, also: "/project" }, page: lazy(() => import("../features/projects/ProjectsPage")) },
  { path: "/project/:name/:tab?", permission: "agent.use", page: lazy(() => import("../features/projects/ProjectPage")) },
  { path: "/work", permission: "agent.use", menu: { en: "Work", zh: "工作台", icon: BriefcaseBusiness }, page: lazy(() => import("../features/work/WorkHome")) },
  { path: "/approvals/new", permission: "agent.use", page: lazy(() => import("../features/approvals/NewRequestPage")) },
  { path: "/approvals/request/:id", permission: "agent.use", page: lazy(() => import("../features/approvals/RequestPage")) },
  { path: "/approvals/:box?", permission: "agent.use", menu: { en: "Approvals", zh: "审批", icon: Stamp, count: InboxCount }, page: lazy(() => import("../features/approvals/ApprovalsPage")) },
  { path: "/files", permission: "agent.use", menu: { en: "Files", zh: "文件", icon: HardDrive }, page: lazy(() => import("../features/files/FilesPage")) },
  { path: "/knowledge", permission: "agent.use", menu: { en: "Knowledge", zh: "知识库", icon: BookOpenText }, page: lazy(() => import("../features/knowledge/KnowledgePage")) },
  { path: "/knowledge/:id", permission: "agent.use", page: lazy(() => import("../features/knowledge/CollectionPage")) },
  { path: "/k/:citation", permission: "agent.use", page: lazy(() => import("../features/knowledge/PassagePage")) },
  { path: "/library", permission: "agent.use", menu: { en: "Library", zh: "工件库", icon: Library }, page: lazy(() => import("../features/library/LibraryPage")) },
  { path: "/library/:id", permission: "agent.use", page: lazy(() => import("../features/library/ArtifactPage")) },
  { path: "/memory/:tab?", permission: "agent.use", menu: { en: "Memory", zh: "记忆", icon: BookMarked }, page: lazy(() => import("../features/memory/MemoryPage")) },
  { path: "/shared-file", frame: "public", page: lazy(() => import("../features/files/SharedFilePage")) },
  { path: "/shared", frame: "public", page: lazy(() => import("../features/displays/SharedPage")) },

  { path: "/work/requests/:id?", section: { en: "Handing over", zh: "交办与跟进" }, permission: "agent.use", menu: { en: "Requests", zh: "交办", icon: MessageSquarePlus }, page: lazy(() => import("../features/requests/RequestsPage")) },
  { path: "/work/board", permission: "agent.use", menu: { en: "Task board", zh: "任务看板", icon: SquareKanban, also: "/work/tasks" }, page: lazy(() => import("../features/work/BoardPage")) },
  { path: "/work/tasks/:id", permission: "agent.use", page: lazy(() => import("../features/work/TaskPage")) },
  { path: "/work/review", permission: "agent.use", menu: { en: "To review", zh: "待审核", icon: ClipboardCheck }, page: lazy(() => import("../features/requests/ReviewPage")) },
  { path: "/work/schedules", section: { en: "Automation", zh: "自动化" }, permission: "agent.use", menu: { en: "Schedules", zh: "定时任务", icon: CalendarClock }, page: lazy(() => import("../features/schedules/SchedulesPage")) },
  { path: "/work/schedules/:id", permission: "agent.use", page: lazy(() => import("../features/schedules/SchedulePage")) },
  { path: "/work/workflows", permission: "agent.use", menu: { en: "Workflows", zh: "工作流", icon: Workflow, also: "/work/runs" }, page: lazy(() => import("../features/workflows/WorkflowsPage")) },
  { path: "/work/workflows/_new", permission: "config.manage", page: lazy(() => import("../features/workflows/EditorPage")) },
  { path: "/work/workflows/:name", permission: "agent.use", page: lazy(() => import("../features/workflows/EditorPage")) },
  { path: "/work/runs/:id", permission: "agent.use", page: lazy(() => import("../features/workflows/RunPage")) },
  { path: "/work/teams", permission: "agent.use", menu: { en: "Expert teams", zh: "专家团", icon: UsersRound }, page: lazy(() => import("../features/workflows/TeamsPage")) },
  { path: "/work/employees", section: { en: "Who and where", zh: "员工与环境" }, permission: "agent.use", menu: { en: "Employees", zh: "数字员工", icon: Contact }, page: lazy(() => import("../features/work/EmployeesPage")) },
  { path: "/work/workspaces", permission: "agent.use", menu: { en: "Workspaces", zh: "协作空间", icon: FolderGit2 }, page: lazy(() => import("../features/workspaces/WorkspacesPage")) },
  { path: "/work/workspaces/:name", permission: "agent.use", page: lazy(() => import("../features/workspaces/WorkspacePage")) },
  { path: "/work/workspaces/:name/:number", permission: "agent.use", page: lazy(() => import("../features/workspaces/SharedTaskPage")) },
  { path: "/work/engines", permission: "agent.use", menu: { en: "Engines", zh: "引擎", icon: Cpu }, page: lazy(() => import("../features/engines/EnginesPage")) },
  { path: "/work/resources", permission: "operate", menu: { en: "Resources", zh: "资源监控", icon: Gauge }, page: lazy(() => import("../features/resources/ResourcesPage")) },
  { path: "/work/resources/alerts", permission: "operate", page: lazy(() => import("../features/resources/AlertsPage")) },

  { path: "/settings/preferences", section: { en: "Settings", zh: "设置" }, menu: { en: "Preferences", zh: "偏好设置", icon: SlidersHorizontal }, page: lazy(() => import("../features/preferences/PreferencesPage")) },
  { path: "/settings/account", menu: { en: "Account", zh: "账号", icon: CircleUser }, page: lazy(() => import("../features/settings/AccountPage")) },
  { path: "/settings/storage", permission: "agent.use", menu: { en: "File storage", zh: "文件存储", icon: HardDrive }, page: lazy(() => import("../features/files/StoragePage")) },
  { path: "/settings/usage", menu: { en: "My usage", zh: "我的用量", icon: ChartColumn }, page: lazy(() => import("../features/usage/OwnUsagePage")) },
  { path: "/settings/grants", section: { en: "How it acts", zh: "智能体" }, permission: "agent.use", menu: { en: "Allowed tools", zh: "已允许的工具", icon: ShieldCheck }, page: lazy(() => import("../features/permissions/GrantsPage")) },
  { path: "/settings/routing/:tab?", permission: "agent.use", menu: { en: "My routing", zh: "我的路由", icon: Route }, page: lazy(() => import("../features/routing/OwnRoutingPage")) },
  { path: "/settings/connections", section: { en: "Linked to you", zh: "连接与设备" }, permission: "agent.use", menu: { en: "Connections", zh: "连接", icon: Cable }, page: lazy(() => import("../features/connections/ConnectionsPage")) },
  { path: "/settings/chat-apps", permission: "agent.use", menu: { en: "Chat apps", zh: "聊天应用", icon: MessagesSquare }, page: lazy(() => import("../features/channels/ChatAppsPage")) },
  { path: "/settings/devices", permission: "agent.use", menu: { en: "Devices", zh: "设备", icon: Laptop }, page: lazy(() => import("../features/devices/DevicesPage")) },
  { path: "/settings/outside-agents", permission: "agent.use", menu: { en: "Outside agents", zh: "外部智能体", icon: Bot }, page: lazy(() => import("../features/outside/OutsideAgentsPage")) },
  { path: "/settings/keys", menu: { en: "My keys", zh: "我的密钥", icon: KeyRound }, page: lazy(() => import("../features/settings/KeysPage")) },

  { path: "/admin/members", section: { en: "People", zh: "人员与权限" }, permission: "config.manage", menu: { en: "Members", zh: "成员", icon: Users }, page: lazy(() => import("../features/admin/people/MembersPage")) },
  { path: "/admin/roles", permission: "config.manage", menu: { en: "Roles", zh: "角色", icon: UserCog }, page: lazy(() => import("../features/admin/people/RolesPage")) },
  { path: "/admin/groups", permission: "config.manage", menu: { en: "Groups", zh: "用户组", icon: UsersRound }, page: lazy(() => import("../features/admin/people/GroupsPage")) },
  { path: "/admin/projects", permission: "config.manage", menu: { en: "Projects", zh: "项目", icon: Folders }, page: lazy(() => import("../features/admin/people/ProjectsPage")) },
  { path: "/admin/workspaces", permission: "config.manage", menu: { en: "Git workspaces", zh: "Git 协作空间", icon: FolderGit2 }, page: lazy(() => import("../features/workspaces/AdminPage")) },
  { path: "/admin/approval-forms", permission: "config.manage", menu: { en: "Approval forms", zh: "审批表单", icon: ClipboardList }, page: lazy(() => import("../features/approvals/FormsPage")) },
  { path: "/admin/service-accounts", permission: "config.manage", menu: { en: "Service accounts", zh: "服务账号", icon: Bot }, page: lazy(() => import("../features/admin/people/ServiceAccountsPage")) },
  { path: "/admin/keys", permission: "config.manage", menu: { en: "Keys", zh: "密钥", icon: KeyRound }, page: lazy(() => import("../features/admin/people/KeysPage")) },
  { path: "/admin/sign-on", permission: "config.manage", menu: { en: "Single sign-on", zh: "单点登录", icon: Fingerprint }, page: lazy(() => import("../features/admin/people/SignOnPage")) },
  { path: "/admin/providers", section: { en: "Models", zh: "模型" }, permission: "config.manage", menu: { en: "Model providers", zh: "模型服务商", icon: Cpu }, page: lazy(() => import("../features/admin/models/ProvidersPage")) },
  { path: "/admin/prices", permission: "config.manage", menu: { en: "Models and prices", zh: "模型与价格", icon: Coins }, page: lazy(() => import("../features/prices/PricesPage")) },
  { path: "/admin/routing/:tab?", permission: "config.manage", menu: { en: "Routing", zh: "模型路由", icon: Route }, page: lazy(() => import("../features/routing/RoutingPage")) },
  { path: "/admin/learning", permission: "config.manage", menu: { en: "Learning", zh: "路由学习", icon: Lightbulb }, page: lazy(() => import("../features/learning/LearningPage")) },
  { path: "/admin/learning/:number", permission: "config.manage", page: lazy(() => import("../features/learning/ProposalPage")) },
  { path: "/admin/budgets/:tab?", permission: "config.manage", menu: { en: "Budgets", zh: "预算", icon: Wallet }, page: lazy(() => import("../features/budgets/BudgetsPage")) },
  { path: "/admin/mcp-servers", section: { en: "Tools and secrets", zh: "工具与凭据" }, permission: "config.manage", menu: { en: "MCP servers", zh: "MCP 服务", icon: Plug }, page: lazy(() => import("../features/admin/tools/ServersPage")) },
  { path: "/admin/grpc-services", permission: "config.manage", menu: { en: "gRPC services", zh: "gRPC 服务", icon: Cable }, page: lazy(() => import("../features/admin/tools/ServicesPage")) },
  { path: "/admin/sandbox/:tab?", permission: "config.manage", menu: { en: "Sandbox", zh: "沙盒", icon: SquareTerminal }, page: lazy(() => import("../features/admin/sandbox/SandboxPage")) },
  { path: "/admin/web", permission: "config.manage", menu: { en: "Web search and pages", zh: "联网搜索与网页", icon: Globe }, page: lazy(() => import("../features/admin/tools/WebPage")) },
  { path: "/admin/storage", permission: "config.manage", menu: { en: "File storage", zh: "文件存储", icon: HardDrive }, page: lazy(() => import("../features/files/AdminPage")) },
  { path: "/admin/tools", permission: "config.manage", menu: { en: "Tools", zh: "工具", icon: Wrench }, page: lazy(() => import("../features/admin/tools/ToolsPage")) },
  { path: "/admin/tool-rules", permission: "config.manage", menu: { en: "Tool rules", zh: "工具规则", icon: ListChecks }, page: lazy(() => import("../features/admin/tools/RulesPage")) },
  { path: "/admin/tool-settings", permission: "config.manage", menu: { en: "Tool availability", zh: "工具可用范围", icon: Eye }, page: lazy(() => import("../features/permissions/ToolSettingsPage")) },
  { path: "/admin/secrets", permission: "config.manage", menu: { en: "Secrets", zh: "凭据", icon: LockKeyhole }, page: lazy(() => import("../features/admin/tools/SecretsPage")) },
  { path: "/admin/profile", section: { en: "The agent", zh: "智能体" }, permission: "config.manage", menu: { en: "Organisation profile", zh: "组织档案", icon: Building2 }, page: lazy(() => import("../features/memory/ProfilePage")) },
  { path: "/admin/modes", permission: "config.manage", menu: { en: "Modes and switches", zh: "模式与能力开关", icon: ShieldCheck }, page: lazy(() => import("../features/permissions/ModesPage")) },
  { path: "/admin/planning", permission: "config.manage", menu: { en: "Planning", zh: "任务规划", icon: Signpost }, page: lazy(() => import("../features/requests/PlanningPage")) },
  { path: "/admin/channels", permission: "config.manage", menu: { en: "Chat channels", zh: "聊天渠道", icon: MessagesSquare }, page: lazy(() => import("../features/channels/ChannelsPage")) },
  { path: "/admin/channels/:platform/:name?", permission: "config.manage", page: lazy(() => import("../features/channels/SetupPage")) },
  { path: "/admin/push", permission: "config.manage", menu: { en: "Push", zh: "推送", icon: BellRing }, page: lazy(() => import("../features/admin/push/PushPage")) },
  { path: "/admin/skills", permission: "config.manage", menu: { en: "Skills", zh: "技能", icon: BookOpen }, page: lazy(() => import("../features/admin/extensions/SkillsPage")) },
  { path: "/admin/templates", permission: "config.manage", menu: { en: "Prompt templates", zh: "提示词模板", icon: TextQuote }, page: lazy(() => import("../features/admin/extensions/TemplatesPage")) },
  { path: "/admin/hooks", permission: "config.manage", menu: { en: "Hooks", zh: "钩子", icon: Webhook }, page: lazy(() => import("../features/admin/extensions/HooksPage")) },
  // An auditor starts at the first page that they may open.
  { path: "/admin/audit", section: { en: "Oversight", zh: "审计与诊断" }, permission: "audit.read", menu: { en: "Audit trail", zh: "审计日志", icon: ScrollText }, page: lazy(() => import("../features/admin/audit/AuditPage")) },
  { path: "/admin/audit/turns/:id", permission: "audit.read", page: lazy(() => import("../features/admin/audit/TurnPage")) },
  { path: "/admin/turns", permission: "audit.read", menu: { en: "Running turns", zh: "进行中的任务", icon: Activity }, page: lazy(() => import("../features/admin/audit/ActiveTurnsPage")) },
  { path: "/admin/pauses", permission: "config.manage", menu: { en: "Pauses", zh: "紧急暂停", icon: CirclePause }, page: lazy(() => import("../features/admin/pauses/PausesPage")) },
  { path: "/admin/usage", permission: "usage.read", menu: { en: "Usage", zh: "用量", icon: ChartColumn }, page: lazy(() => import("../features/usage/UsagePage")) },
];
