package ffai.screens

import androidx.compose.foundation.clickable
import androidx.compose.foundation.layout.Column
import androidx.compose.foundation.layout.ExperimentalLayoutApi
import androidx.compose.foundation.layout.FlowRow
import androidx.compose.foundation.layout.Row
import androidx.compose.foundation.layout.fillMaxWidth
import androidx.compose.foundation.layout.heightIn
import androidx.compose.foundation.rememberScrollState
import androidx.compose.foundation.selection.toggleable
import androidx.compose.foundation.verticalScroll
import androidx.compose.material.icons.Icons
import androidx.compose.material.icons.filled.KeyboardArrowDown
import androidx.compose.material.icons.filled.KeyboardArrowRight
import androidx.compose.material3.AlertDialog
import androidx.compose.material3.Button
import androidx.compose.material3.Checkbox
import androidx.compose.material3.Icon
import androidx.compose.material3.OutlinedButton
import androidx.compose.material3.OutlinedTextField
import androidx.compose.material3.RadioButton
import androidx.compose.material3.Text
import androidx.compose.material3.TextButton
import androidx.compose.runtime.Composable
import androidx.compose.runtime.getValue
import androidx.compose.runtime.mutableStateOf
import androidx.compose.runtime.remember
import androidx.compose.runtime.saveable.rememberSaveable
import androidx.compose.runtime.setValue
import androidx.compose.ui.Alignment
import androidx.compose.ui.Modifier
import androidx.compose.ui.semantics.Role
import androidx.compose.ui.unit.dp
import ffai.api.queryengine.SdkMessage
import ffai.core.Consent
import ffai.core.Item
import ffai.core.PhoneTool
import ffai.core.Question
import ffai.core.ToolState
import ffai.core.objectOrNull
import ffai.core.plain
import ffai.core.text
import kotlinx.serialization.json.JsonNull

internal class Answer(val decision: String, val reason: String = "", val answers: List<String> = emptyList())

@Composable
internal fun ToolCard(tool: Item.Tool) {
    var open by rememberSaveable { mutableStateOf(false) }
    Panel(Modifier.clickable(role = Role.Button) { open = !open }) {
        Row(horizontalArrangement = spaced, verticalAlignment = Alignment.CenterVertically) {
            Icon(if (open) Icons.Filled.KeyboardArrowDown else Icons.Filled.KeyboardArrowRight, null)
            Text(tool.name, Modifier.weight(1f), style = fonts.labelLarge)
            Note(stateName(tool.state.name.lowercase()), if (tool.state == ToolState.Failed) colors.error else colors.onSurfaceVariant)
        }
        Note(joined(*tool.answer?.answers.orEmpty().toTypedArray()))
        Files(tool.result?.files.orEmpty())
        if (open) {
            Input(tool.input)
            tool.result?.let { Code(it.output) }
        }
    }
}

@Composable
private fun Input(input: String) {
    val text = remember(input) {
        // Indenting keeps a value's own lines from passing for other fields.
        val fields = objectOrNull(input)?.map { (name, value) -> "$name: ${if (value == JsonNull) value else value.plain}".replace("\n", "\n    ") }
        literal(fields?.joinToString("\n") ?: input)
    }
    if (text.isNotEmpty()) Code(text)
}

@Composable
internal fun Choice(label: String, picked: Boolean, several: Boolean, onClick: () -> Unit) =
    Row(Modifier.fillMaxWidth().heightIn(min = 48.dp).toggleable(picked, role = if (several) Role.Checkbox else Role.RadioButton) { onClick() }, spaced, Alignment.CenterVertically) {
        if (several) Checkbox(picked, null) else RadioButton(picked, null)
        Text(label)
    }

/** An approval, a plan or a question. */
@OptIn(ExperimentalLayoutApi::class)
@Composable
internal fun RequestCard(request: SdkMessage, answer: suspend (Answer) -> Unit) = Panel(border = colors.primary) {
    val attempt = rememberAttempt()
    var words by rememberSaveable { mutableStateOf("") }
    var picked by rememberSaveable { mutableStateOf(emptyList<String>()) }
    val isQuestion = request.kind == "question"
    Note(request.description)
    when (request.kind) {
        "question" -> {
            Heading(request.question)
            for (option in request.options) {
                Choice(option, option in picked, request.multiple) {
                    picked = if (option in picked) picked - option else if (request.multiple) picked + option else listOf(option)
                    if (!request.multiple) words = ""
                }
            }
        }
        "plan" -> {
            Heading(t("Go ahead with this plan?", "按此计划执行吗？"))
            Markdown(objectOrNull(request.input)?.text("plan").orEmpty())
        }
        else -> {
            Heading(t("Allow ${request.name}?", "允许 ${request.name} 吗？"))
            Input(request.input)
            Note(caution(request.name))
        }
    }
    OutlinedTextField(words, { words = it.take(4000); if (!request.multiple) picked = emptyList() }, Modifier.fillMaxWidth(), label = {
        Text(if (isQuestion) t("In your own words", "用你自己的话回答") else t("If you deny it, say why", "如果拒绝，可说明原因"))
    })
    val answers = if (isQuestion) (picked + words.trim()).filter { it.isNotEmpty() } else emptyList()
    FlowRow(horizontalArrangement = spaced) {
        Button({ attempt { answer(Answer("allow", answers = answers)) } }, enabled = !attempt.busy && (!isQuestion || answers.isNotEmpty())) {
            Text(if (isQuestion) t("Answer", "回答") else t("Allow", "允许"))
        }
        OutlinedButton({ attempt { answer(Answer("deny", words.trim())) } }, enabled = !attempt.busy) { Text(if (isQuestion) t("Skip", "跳过") else t("Deny", "拒绝")) }
        for ((decision, label) in mapOf("always" to t("Allow for this conversation", "本次对话都允许"), "forever" to t("Always allow", "始终允许"))) {
            if (!isQuestion && decision in request.options) TextButton({ attempt { answer(Answer(decision)) } }, enabled = !attempt.busy) { Text(label) }
        }
    }
    Problem(attempt.failure)
}

private fun caution(tool: String) = when (tool) {
    "WebFetch", "Browser_open" -> t("An address can carry data out, so read all of it. Allowing it for longer covers this site only.", "网址本身可能把数据带出去，请完整查看。长期允许仅对该网站有效。")
    "Browser_click", "Browser_type" -> t("The agent acts with your sign-in on this site. Allowing it for longer covers this site only.", "智能体将以你在该网站的登录身份操作。长期允许仅对该网站有效。")
    "Code_run" -> t("It runs in a sandbox on the server, on copies of this chat’s files. It cannot reach your computer.", "脚本在服务器的沙盒中运行，处理的是本对话文件的副本，无法访问你的电脑。")
    else -> ""
}

internal fun noticeText(event: SdkMessage) = when (event.type) {
    "failover" -> t("${event.to} took over from ${event.from}.", "${event.to} 已接替 ${event.from}。")
    "mode_changed" -> joined(t("The mode changed", "模式已更改"), if (event.planMode) t("Planning", "规划中") else event.permissionMode)
    "paused" -> if (event.kind == "device") t("Waiting for your device.", "正在等待你的设备。") else joined(t("Paused", "已暂停"), event.reason)
    "sent_back" -> joined(t("${event.name} sent the answer back", "${event.name} 退回了回答"), event.reason)
    else -> t("Earlier messages were summarised.", "较早的消息已被总结。")
}

internal fun toolTitle(tool: PhoneTool) = when (tool) {
    PhoneTool.Camera -> t("Take a photo", "拍照")
    PhoneTool.Location -> t("Share your location", "提供你的位置")
    PhoneTool.ReadClipboard -> t("Read the clipboard", "读取剪贴板")
    PhoneTool.WriteClipboard -> t("Copy to the clipboard", "写入剪贴板")
    PhoneTool.Notify -> t("Show a notification", "显示通知")
}

@Composable
internal fun ConsentDialog(question: Question) = AlertDialog(
    onDismissRequest = { question.answer(Consent.Refuse) },
    title = { Text(toolTitle(question.tool)) },
    text = {
        Column(Modifier.verticalScroll(rememberScrollState()), spaced) {
            Text(
                if (question.unattended) t("A task, a schedule or a timer asks to do this on your phone.", "某个任务、定时计划或计时器请求在你的手机上执行此操作。")
                else t("The agent asks to do this on your phone.", "智能体请求在你的手机上执行此操作。"),
            )
            if (question.detail.isNotEmpty()) Code(literal(question.detail))
        }
    },
    confirmButton = {
        Column(horizontalAlignment = Alignment.End) {
            TextButton({ question.answer(Consent.Once) }) { Text(t("Allow once", "允许一次")) }
            if (question.mayRemember) TextButton({ question.answer(Consent.Always) }) { Text(t("Always allow", "始终允许")) }
            TextButton({ question.answer(Consent.Refuse) }) { Text(t("Refuse", "拒绝")) }
        }
    },
)
