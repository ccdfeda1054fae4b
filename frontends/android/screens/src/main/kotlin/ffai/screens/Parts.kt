package ffai.screens

import androidx.compose.foundation.BorderStroke
import androidx.compose.foundation.background
import androidx.compose.foundation.horizontalScroll
import androidx.compose.foundation.layout.Arrangement
import androidx.compose.foundation.layout.Box
import androidx.compose.foundation.layout.Column
import androidx.compose.foundation.layout.ColumnScope
import androidx.compose.foundation.layout.Row
import androidx.compose.foundation.layout.RowScope
import androidx.compose.foundation.layout.fillMaxSize
import androidx.compose.foundation.layout.fillMaxWidth
import androidx.compose.foundation.layout.height
import androidx.compose.foundation.layout.padding
import androidx.compose.foundation.layout.width
import androidx.compose.foundation.rememberScrollState
import androidx.compose.material.icons.Icons
import androidx.compose.material.icons.filled.ArrowBack
import androidx.compose.material3.AlertDialog
import androidx.compose.material3.ExperimentalMaterial3Api
import androidx.compose.material3.Icon
import androidx.compose.material3.IconButton
import androidx.compose.material3.MaterialTheme
import androidx.compose.material3.Surface
import androidx.compose.material3.Text
import androidx.compose.material3.TextButton
import androidx.compose.material3.TopAppBar
import androidx.compose.runtime.Composable
import androidx.compose.runtime.LaunchedEffect
import androidx.compose.runtime.collectAsState
import androidx.compose.runtime.getValue
import androidx.compose.runtime.mutableStateOf
import androidx.compose.runtime.remember
import androidx.compose.runtime.rememberCoroutineScope
import androidx.compose.runtime.setValue
import androidx.compose.ui.Modifier
import androidx.compose.ui.graphics.Color
import androidx.compose.ui.semantics.LiveRegionMode
import androidx.compose.ui.semantics.heading
import androidx.compose.ui.semantics.liveRegion
import androidx.compose.ui.semantics.semantics
import androidx.compose.ui.text.AnnotatedString
import androidx.compose.ui.text.font.FontFamily
import androidx.compose.ui.text.style.TextOverflow
import androidx.compose.ui.unit.dp
import ffai.core.Client
import ffai.core.SignInFailed
import ffai.core.failureOf
import java.io.FileNotFoundException
import java.io.IOException
import java.time.Instant
import java.time.ZoneId
import java.time.format.DateTimeFormatter
import java.time.format.FormatStyle
import java.util.Locale
import kotlinx.coroutines.CoroutineScope
import kotlinx.coroutines.launch

private val chinese get() = Locale.getDefault().language == "zh"

/** A text in the phone's language. */
fun t(en: String, zh: String) = if (chinese) zh else en

fun explain(failure: Exception): String = when (failure) {
    is SignInFailed -> when (failure.why) {
        SignInFailed.Why.Address -> t("The address must look like https://host.", "地址应形如 https://host。")
        SignInFailed.Why.Unencrypted -> t("A phone needs an https:// address.", "手机需要使用 https:// 地址。")
        SignInFailed.Why.Denied -> t("The sign-in was refused in the browser.", "登录已在浏览器中被拒绝。")
        SignInFailed.Why.Expired -> t("The code has expired. Try again.", "代码已过期，请重试。")
    }
    is FileNotFoundException -> t("The phone could not read or write the file", "手机无法读写文件") + " (${failure.message})"
    is IOException -> t("The server did not answer", "服务器没有应答") + " (${failure.message})"
    else -> failure.message.orEmpty()
}

fun stateName(state: String) = when (state) {
    "queued", "pending" -> t("Queued", "排队中")
    "running", "in_progress" -> t("Running", "进行中")
    "waiting", "waiting_approval" -> t("Waiting for you", "等你处理")
    "paused" -> t("Paused", "已暂停")
    "done", "completed" -> t("Done", "已完成")
    "failed", "error" -> t("Failed", "失败")
    "denied" -> t("Denied", "已拒绝")
    "stopped", "cancelled" -> t("Stopped", "已停止")
    "interrupted" -> t("Interrupted", "已中断")
    else -> ""
}

internal fun shortTime(time: String?) =
    time?.let { DateTimeFormatter.ofLocalizedDateTime(FormatStyle.SHORT).format(Instant.parse(it).atZone(ZoneId.systemDefault())) }.orEmpty()

internal fun joined(vararg parts: String) = parts.filter { it.isNotEmpty() }.joinToString(" · ")

private val invisible = Regex("(?!\\u200D)\\p{Cf}")

/** What the user agrees to must read as it runs, so characters that hide or reorder text are spelled out. */
internal fun literal(text: String) = invisible.replace(text) { "\\u%04X".format(it.value.codePointAt(0)) }

internal val colors @Composable get() = MaterialTheme.colorScheme
internal val fonts @Composable get() = MaterialTheme.typography
internal val spaced = Arrangement.spacedBy(8.dp)

@Composable
internal fun Note(text: String, color: Color = colors.onSurfaceVariant) {
    if (text.isNotEmpty()) Text(text, color = color, style = fonts.bodySmall)
}

@Composable
internal fun Heading(text: String) {
    if (text.isNotEmpty()) Text(text, Modifier.semantics { heading() }, style = fonts.titleMedium)
}

@Composable
internal fun Rule() = Box(Modifier.fillMaxWidth().height(1.dp).background(colors.outlineVariant))

@Composable
internal fun Panel(modifier: Modifier = Modifier, border: Color = colors.outlineVariant, content: @Composable ColumnScope.() -> Unit) =
    Surface(Modifier.fillMaxWidth(), shape = MaterialTheme.shapes.medium, border = BorderStroke(1.dp, border)) {
        Column(modifier.padding(12.dp), spaced, content = content)
    }

/** Long text shows a part at a time, since laying out megabytes would freeze the screen. */
@Composable
internal fun Code(text: String) {
    var limit by remember { mutableStateOf(4_000) }
    Surface(Modifier.fillMaxWidth(), shape = MaterialTheme.shapes.small, color = colors.surfaceVariant) {
        Text(text.take(limit), Modifier.padding(8.dp), style = fonts.bodySmall, fontFamily = FontFamily.Monospace)
    }
    More(text.length - limit) { limit += 8_000 }
}

@Composable
internal fun More(left: Int, onClick: () -> Unit) {
    if (left > 0) TextButton(onClick) { Text(t("Show more ($left left)", "显示更多（还剩 $left）")) }
}

/** Rows of cells that scroll sideways, under a header. */
@Composable
internal fun Grid(rows: List<List<AnnotatedString>>) {
    val widths = rows.firstOrNull().orEmpty().indices.map { at ->
        val longest = rows.maxOf { row -> row.getOrNull(at)?.text.orEmpty().take(30).sumOf { if (it.code > 0x2E80) 16L else 9L } }
        (longest + 24).coerceIn(56, 240).toInt().dp
    }
    Column(Modifier.horizontalScroll(rememberScrollState())) {
        rows.forEachIndexed { number, row ->
            Row(if (number % 2 == 0) Modifier.background(colors.surfaceVariant.copy(alpha = if (number == 0) 1f else 0.4f)) else Modifier) {
                row.zip(widths) { cell, width -> Text(cell, Modifier.width(width).padding(8.dp), style = if (number == 0) fonts.labelLarge else fonts.bodyMedium) }
            }
        }
    }
}

@OptIn(ExperimentalMaterial3Api::class)
@Composable
internal fun Screen(title: String, onBack: (() -> Unit)? = null, actions: @Composable RowScope.() -> Unit = {}, content: @Composable ColumnScope.() -> Unit) = Column(Modifier.fillMaxSize()) {
    TopAppBar(
        title = { Text(title, maxLines = 1, overflow = TextOverflow.Ellipsis) },
        navigationIcon = { if (onBack != null) IconButton(onBack) { Icon(Icons.Filled.ArrowBack, t("Back", "返回")) } },
        actions = actions,
    )
    content()
}

@Composable
internal fun Confirm(title: String, verb: String, onClose: () -> Unit, onConfirm: () -> Unit) = AlertDialog(
    onDismissRequest = onClose,
    text = { Text(title) },
    confirmButton = { TextButton({ onClose(); onConfirm() }) { Text(verb) } },
    dismissButton = { TextButton(onClose) { Text(t("Cancel", "取消")) } },
)

/** A request that a control makes: one at a time, with its failure kept for showing. */
internal class Attempt(private val scope: CoroutineScope) {
    var busy by mutableStateOf(false)
    var failure by mutableStateOf<Exception?>(null)

    operator fun invoke(work: suspend () -> Unit) {
        if (busy) return
        busy = true
        scope.launch {
            failure = failureOf(work)
            busy = false
        }
    }
}

@Composable
internal fun rememberAttempt() = rememberCoroutineScope().let { remember { Attempt(it) } }

@Composable
internal fun Problem(failure: Exception?, modifier: Modifier = Modifier) {
    if (failure != null) Text(explain(failure), modifier.semantics { liveRegion = LiveRegionMode.Polite }, color = colors.error, style = fonts.bodyMedium)
}

/** Runs while the app is on the screen, again when a key changes, and gives its failure. */
@Composable
internal fun Client.whileVisible(vararg keys: Any?, work: suspend () -> Unit): Exception? {
    val visible by app.visible.collectAsState()
    var failure by remember { mutableStateOf<Exception?>(null) }
    LaunchedEffect(visible, *keys) {
        if (!visible) return@LaunchedEffect
        failure = null
        failure = failureOf(work)
    }
    return failure
}
